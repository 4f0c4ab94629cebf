packages:
  - packages/*
  - plugins/*
  - test

allowBuilds:
  esbuild: false

# Users bring their own Node types; ours are those of the oldest Node that we support.
overrides:
  "@types/node": ^20.19.0
