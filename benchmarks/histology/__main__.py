from benchmarks.histology import accuracy, clusters, densities, headline, slide, speed, texture

for benchmark in (headline, accuracy, densities, clusters, texture, speed, slide):
    benchmark.main()
