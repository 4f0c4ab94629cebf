packages:
  - packages/*
  - plugins/*
  - test

allowBuilds:
  esbuild: false
