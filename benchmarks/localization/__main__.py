from benchmarks.localization import learning, outlines, speed

for benchmark in (outlines, speed, learning):
    benchmark.main()
