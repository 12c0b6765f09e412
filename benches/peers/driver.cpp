// The C++ driver. benches/drivers.py describes the protocol, and generates cases.inc.
#include <ATen/ATen.h>
#include <ATen/Operators.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

std::vector<std::vector<at::Tensor>> t;

void load(std::istream& request) {
  const std::map<std::string, at::ScalarType> dtypes{
      {"float32", at::kFloat}, {"float64", at::kDouble}, {"int64", at::kLong}, {"bool", at::kBool}};
  t.clear();
  for (std::string described; std::getline(request, described, ';');) {
    std::istringstream fields(described);
    size_t group;
    std::string dtype, path;
    if (!(fields >> group >> dtype >> path)) continue;
    std::vector<int64_t> shape(std::istream_iterator<int64_t>{fields}, {});
    at::Tensor tensor = at::empty(shape, dtypes.at(dtype));
    std::ifstream(path, std::ios::binary).read(static_cast<char*>(tensor.data_ptr()), tensor.nbytes());
    t.resize(group + 1);
    t[group].push_back(tensor);
  }
}

void run(int index, long n) {
  switch (index) {
#include "cases.inc"
  }
}

int main() {
  for (std::string line, verb; std::getline(std::cin, line);) {
    std::istringstream request(line);
    int index, mode;
    long count;
    auto start = std::chrono::steady_clock::now();
    if (request >> verb; verb == "load") {
      load(request);
    } else if (request >> index >> mode >> count) {
      start = std::chrono::steady_clock::now();
      run(index, count);
    }
    std::cout << std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count() << std::endl;
  }
}
