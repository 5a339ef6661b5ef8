# The compiler that has libFuzzer. scripts/fuzz.sh creates it in .env-fuzz/.
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - compiler-rt=22
  - llvm-tools=22 # for the names in stack traces
