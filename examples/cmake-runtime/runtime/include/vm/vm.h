#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Evaluates a program in reverse Polish notation. Returns whether it is valid.
bool vm_evaluate(const char* program, double* result);

// Applies an operator to the top of a stack. Returns the new depth, or 0 if it cannot be applied.
size_t vm_apply(const char* name, double* stack, size_t depth);

#ifdef __cplusplus
}
#endif
