cmake_minimum_required(VERSION 3.20)
project(vm C CXX)
option(VM_TRACE "Print each instruction" OFF)

add_library(vm_ops STATIC src/ops.c)
target_include_directories(vm_ops PUBLIC include)
if(UNIX)
  target_link_libraries(vm_ops PRIVATE m)
endif()

add_library(vm STATIC src/vm.cpp)
target_link_libraries(vm PUBLIC vm_ops)
target_compile_definitions(vm PRIVATE VM_TRACE=$<BOOL:${VM_TRACE}>)
