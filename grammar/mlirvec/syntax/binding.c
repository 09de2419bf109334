// Hands the generated parser to Python.
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

typedef struct TSLanguage TSLanguage;
const TSLanguage *tree_sitter_mlir(void);

static PyObject *language(PyObject *self, PyObject *arguments) {
  (void)self;
  (void)arguments;
  return PyCapsule_New((void *)tree_sitter_mlir(), "tree_sitter.Language", NULL);
}

static PyMethodDef methods[] = {
  {"language", language, METH_NOARGS, "The parser, in a capsule."},
  {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_binding", .m_methods = methods};

PyMODINIT_FUNC PyInit__binding(void) { return PyModule_Create(&module); }
