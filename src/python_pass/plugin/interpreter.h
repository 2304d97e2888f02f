// The embedded Python interpreter. Nothing here is linked: libpython is opened at run time.

#pragma once

#include "llvm/ADT/Twine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <mutex>
#include <string>
#include <sys/types.h>

namespace {

// Ends the tool. After a diagnostic it would go on with IR that may be broken, and LLVM's fatal errors ask for a
// bug report.
[[noreturn]] void fail(const llvm::Twine &Message) {
  llvm::errs() << "error: " << Message << "\n";
  std::fflush(nullptr);
  llvm::sys::RunInterruptHandlers(); // Removes unfinished outputs.
  std::_Exit(1);
}

std::string variable(const std::string &Name) {
  const char *Value = std::getenv(Name.c_str());
  return Value ? Value : "";
}

std::string realPath(const std::string &Path) {
  llvm::SmallString<256> Real;
  return llvm::sys::fs::real_path(Path, Real) ? Path : std::string(Real);
}

struct Object;

// The part of Python's stable ABI that is used: name, result, parameters.
#define PYTHON_FUNCTIONS(X)                                                                                            \
  X(Py_DecodeLocale, wchar_t *, (const char *, size_t *))                                                              \
  X(Py_DecRef, void, (Object *))                                                                                       \
  X(Py_InitializeEx, void, (int))                                                                                      \
  X(Py_SetProgramName, void, (const wchar_t *))                                                                        \
  X(PyBool_FromLong, Object *, (long))                                                                                 \
  X(PyErr_Print, void, ())                                                                                             \
  X(PyEval_SaveThread, void *, ())                                                                                     \
  X(PyGILState_Ensure, int, ())                                                                                        \
  X(PyGILState_Release, void, (int))                                                                                   \
  X(PyImport_ImportModule, Object *, (const char *))                                                                   \
  X(PyList_Insert, int, (Object *, ssize_t, Object *))                                                                 \
  X(PyLong_AsLong, long, (Object *))                                                                                   \
  X(PyObject_CallMethod, Object *, (Object *, const char *, const char *, ...))                                        \
  X(PySys_GetObject, Object *, (const char *))                                                                         \
  X(PySys_SetObject, int, (const char *, Object *))                                                                    \
  X(PyUnicode_DecodeFSDefault, Object *, (const char *))

class Interpreter {
public:
  explicit Interpreter(const std::string &Library) {
    open(Library);
    // From this path Python finds its standard library and its virtual environment. Left alone, it would take
    // those of whichever python3 is on PATH.
    std::string Program = variable("KERNELSMITH_PYPASS_PROGRAM");
    Py_SetProgramName(Py_DecodeLocale((Program.empty() ? realPath(Library) : Program).c_str(), nullptr));
    Py_InitializeEx(0);

    Object *True = PyBool_FromLong(1);
    PySys_SetObject("dont_write_bytecode", True);
    Py_DecRef(True);
    Object *Folder = checked(PyUnicode_DecodeFSDefault(pluginFolder().c_str()));
    PyList_Insert(PySys_GetObject("path"), 0, Folder);
    Py_DecRef(Folder);
    Driver = checked(PyImport_ImportModule("kernelsmith_pass._driver"));
    PyEval_SaveThread();
  }

  // Calls a function of `_driver.py`. `Format` describes the arguments, as for `Py_BuildValue`.
  template <typename... Arguments> long call(const char *Function, const char *Format, Arguments... Values) {
    // The GIL alone would let a second thread in between two statements of a script.
    std::lock_guard<std::recursive_mutex> Alone(Turn);
    int State = PyGILState_Ensure();
    Object *Result = checked(PyObject_CallMethod(Driver, Function, Format, Values...));
    long Answer = PyLong_AsLong(Result);
    Py_DecRef(Result);
    PyGILState_Release(State);
    return Answer;
  }

private:
#define DECLARE(Name, Result, Parameters) Result(*Name) Parameters = nullptr;
  PYTHON_FUNCTIONS(DECLARE)
#undef DECLARE
  Object *Driver = nullptr;
  std::recursive_mutex Turn;

  void open(const std::string &Library) {
    if (Library.empty())
      fail("no Python library is named: pass -pypass-dylib or set LLVM_PYPASS_DYLIB");
    // Global, since extension modules such as `_ctypes` take Python's symbols from the process.
    void *Handle = dlopen(Library.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (!Handle)
      fail("could not open the Python library " + Library + ": " + dlerror());
    std::string Missing;
#define RESOLVE(Name, Result, Parameters)                                                                              \
  if (!(Name = reinterpret_cast<decltype(Name)>(dlsym(Handle, #Name))))                                                \
    Missing += " " #Name;
    PYTHON_FUNCTIONS(RESOLVE)
#undef RESOLVE
    if (!Missing.empty())
      fail("could not use the Python library " + Library + ", which lacks" + Missing);
  }

  Object *checked(Object *Result) {
    if (!Result) {
      PyErr_Print();
      fail("could not run the module kernelsmith_pass, which needs Python 3.9 or later");
    }
    return Result;
  }

  // The Python package lies beside the plugin.
  static std::string pluginFolder() {
    Dl_info Plugin;
    if (!dladdr(reinterpret_cast<void *>(&pluginFolder), &Plugin))
      fail("could not find the plugin's own file");
    return llvm::sys::path::parent_path(realPath(Plugin.dli_fname)).str();
  }
};

} // namespace
