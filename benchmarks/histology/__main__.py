from benchmarks.histology import accuracy, clusters, slide, speed, texture

for benchmark in (accuracy, clusters, texture, speed, slide):
    benchmark.main()
