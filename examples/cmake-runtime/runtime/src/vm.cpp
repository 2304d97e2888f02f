#include "vm/vm.h"

#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

bool vm_evaluate(const char* program, double* result) {
  std::istringstream words(program);
  std::vector<double> stack;
  for (std::string word; words >> word;) {
    if (VM_TRACE) std::fprintf(stderr, "trace: %s\n", word.c_str());
    double number;
    if (std::istringstream(word) >> number) {
      stack.push_back(number);
    } else {
      stack.resize(vm_apply(word.c_str(), stack.data(), stack.size()));
      if (stack.empty()) return false;
    }
  }
  if (stack.size() != 1) return false;
  *result = stack[0];
  return true;
}
