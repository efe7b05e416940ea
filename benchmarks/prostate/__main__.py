from benchmarks.prostate import accuracy, patients, speed

accuracy.segmentation()
accuracy.starter_card()
patients.patients()
speed.speed()
