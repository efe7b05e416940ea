from benchmarks.prostate import accuracy, speed

accuracy.segmentation()
accuracy.lesion_scoring()
accuracy.starter_card()
accuracy.detection()
speed.speed()
