packages:
  - packages/*
  - plugins/*/*
  - test

allowBuilds:
  esbuild: false

# pi-tui's native helper for Shift-Tab on Windows, which we neither use nor ship.
ignoredOptionalDependencies:
  - koffi

# Users bring their own Node types; ours are those of the oldest Node that we support.
overrides:
  "@types/node": ^20.19.0
