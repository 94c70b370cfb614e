"""Which files depend on which, in Python and in JavaScript or TypeScript."""
