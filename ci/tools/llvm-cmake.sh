# CMake, and LLVM's modules for it, whose targets start lit.
debian cmake make llvm-14-dev
ln -s /usr/lib/llvm-14/lib/cmake/llvm "$prefix/modules"
