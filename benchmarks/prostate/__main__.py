from benchmarks.prostate import accuracy, speed

accuracy.segmentation()
accuracy.cross_validation()
accuracy.detection()
speed.speed()
