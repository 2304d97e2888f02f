# Included before each project() call. Only a project that asks for CUDA or HIP may depend on a toolkit, and only CMake
# can tell whether it does. So the first look for such a compiler is noted, and stops CMake. kernelsmith then finds the
# toolkit, and configures again with the language in KERNELSMITH_ANSWERED.

foreach(kernelsmith_file IN LISTS KERNELSMITH_PROJECT_INCLUDE_BEFORE)
  include("${kernelsmith_file}")
endforeach()

# The rest runs once, before the first project() call.
get_property(kernelsmith_needs GLOBAL PROPERTY KERNELSMITH_NEEDS)
if(kernelsmith_needs)
  return()
endif()
set_property(GLOBAL PROPERTY KERNELSMITH_NEEDS "${CMAKE_CURRENT_LIST_DIR}/needs")

# A trace turns on the warnings about policies that are otherwise off, and a large project would get thousands.
# The leading 1 only pads the numbers to four digits: CMP0025 to CMP0300.
foreach(kernelsmith_number RANGE 10025 10300)
  string(REGEX REPLACE "^1(....)" "CMAKE_POLICY_WARNING_CMP\\1" kernelsmith_name ${kernelsmith_number})
  if(NOT DEFINED ${kernelsmith_name})
    set(${kernelsmith_name} OFF)
  endif()
endforeach()

function(kernelsmith_note_need variable access)
  get_property(has_stopped GLOBAL PROPERTY KERNELSMITH_STOPPED)
  if(has_stopped OR access MATCHES "MODIFIED|REMOVED")
    return()
  endif()
  set_property(GLOBAL PROPERTY KERNELSMITH_STOPPED ON)
  string(REGEX MATCH "CUDA|HIP" language "${variable}")
  # What the user, a toolchain file or the project has chosen already.
  set(chosen "")
  foreach(name IN ITEMS CMAKE_${language}_ARCHITECTURES CMAKE_CUDA_HOST_COMPILER CUDAToolkit_ROOT CMAKE_HIP_COMPILER_ROCM_ROOT)
    if(DEFINED ${name})
      string(APPEND chosen " ${name}")
    endif()
  endforeach()
  get_property(file GLOBAL PROPERTY KERNELSMITH_NEEDS)
  file(APPEND "${file}" "${language}\t${chosen}\t${CMAKE_${language}_COMPILER}\n")
  message(FATAL_ERROR "kernelsmith will configure again, with its toolchain for ${language}")
endfunction()

if(NOT KERNELSMITH_ANSWERED MATCHES "CUDA")
  variable_watch(CMAKE_CUDA_COMPILER kernelsmith_note_need)
  variable_watch(CUDAToolkit_ROOT kernelsmith_note_need)
endif()
if(NOT KERNELSMITH_ANSWERED MATCHES "HIP")
  variable_watch(CMAKE_HIP_COMPILER kernelsmith_note_need)
endif()

# Our default architectures apply only if the project has chosen none by the time that it enables the language.
function(kernelsmith_default_architectures variable access value file)
  string(REGEX MATCH "CUDA|HIP" language "${variable}")
  if(file MATCHES "CMakeDetermine${language}Compiler" AND NOT DEFINED CMAKE_${language}_ARCHITECTURES)
    set(CMAKE_${language}_ARCHITECTURES "${KERNELSMITH_DEFAULT_${language}_ARCHITECTURES}" CACHE STRING "")
    file(TOUCH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/defaulted-${language}")
  endif()
endfunction()

foreach(kernelsmith_name IN ITEMS CUDA HIP)
  if(KERNELSMITH_DEFAULT_${kernelsmith_name}_ARCHITECTURES)
    variable_watch(CMAKE_${kernelsmith_name}_COMPILER kernelsmith_default_architectures)
  endif()
endforeach()
