from benchmarks.paths import pages

pages.main()
