/* A status that is not success, on its way to become a Python exception. It needs no GIL. */
#ifndef SALVO_PYTHON_FAILURE_HPP
#define SALVO_PYTHON_FAILURE_HPP

#include <salvo.h>

#include <stdexcept>
#include <string>

struct Failure : std::runtime_error {
  Failure(salvo_status cause, const std::string &message)
      : std::runtime_error(message), status(cause) {}
  salvo_status status;
};

inline void check(salvo_status status) {
  if (status != SALVO_SUCCESS) throw Failure(status, salvo_error_message());
}

/* A struct of salvo.h that begins with `size`, with all defaults. */
template <class T> T sized() {
  T value{};
  value.size = sizeof value;
  return value;
}

#endif
