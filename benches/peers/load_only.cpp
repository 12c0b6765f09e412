// The floor for start-up: loads the library that is named, if one is, and prints a line.
#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc > 1 && !dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL)) return 1;
  std::puts("loaded");
  std::fflush(stdout);
}
