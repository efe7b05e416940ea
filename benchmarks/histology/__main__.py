from benchmarks.histology import accuracy, slide, speed, texture

for benchmark in (accuracy, texture, speed, slide):
    benchmark.main()
