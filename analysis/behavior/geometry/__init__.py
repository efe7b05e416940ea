"""Places, directions and rays, and how they are written. It rests on nothing else of the package."""
