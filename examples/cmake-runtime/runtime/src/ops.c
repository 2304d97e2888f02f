#include <math.h>
#include <string.h>

#include "vm/vm.h"

size_t vm_apply(const char* name, double* stack, size_t depth) {
  if (depth >= 1 && strcmp(name, "sqrt") == 0) {
    stack[depth - 1] = sqrt(stack[depth - 1]);
    return depth;
  }
  if (depth >= 2 && strcmp(name, "+") == 0) {
    stack[depth - 2] += stack[depth - 1];
    return depth - 1;
  }
  if (depth >= 2 && strcmp(name, "*") == 0) {
    stack[depth - 2] *= stack[depth - 1];
    return depth - 1;
  }
  return 0;
}
