from benchmarks.paths import analyses, pages

analyses.main()
pages.main()
