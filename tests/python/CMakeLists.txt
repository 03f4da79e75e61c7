if(NOT SALVO_PYTHON)
  salvo_skip_test(python "it needs SALVO_PYTHON, which tools/test sets")
  return()
endif()

# `-m mpi4py` ends all ranks when a test fails on one. They must all draw the same examples.
set(python ENV PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONHASHSEED=0)
set(pytest -m pytest -c ${PROJECT_SOURCE_DIR}/pyproject.toml -p no:cacheprovider)
set(in_process ${here} --ignore ${here}/processes)
salvo_add_test(package RANKS 1 ${python} COMMAND ${SALVO_PYTHON_EXECUTABLE} ${pytest} ${in_process})
salvo_add_test(package RANKS 3 ${python} OMP_NUM_THREADS=1 COMMAND
  LAUNCH ${SALVO_PYTHON_EXECUTABLE} -m mpi4py ${pytest} --exitfirst --distributed ${in_process})
salvo_add_test(package ON opencl LARGE_RANKS 1 ${python} SALVO_BACKEND=opencl COMMAND
  ${SALVO_PYTHON_EXECUTABLE} ${pytest} ${here}/test_arithmetic.py ${here}/test_spy.py)

# These start interpreters of their own, and on three ranks are told how.
salvo_add_test(processes RANKS 1 ${python} COMMAND ${SALVO_PYTHON_EXECUTABLE} ${pytest}
  ${here}/processes --ignore ${here}/processes/test_ranks.py)
salvo_add_test(processes RANKS 3 ${python} OMP_NUM_THREADS=1 COMMAND
  ${here}/with_launcher.sh LAUNCH -- ${SALVO_PYTHON_EXECUTABLE} ${pytest} ${here}/processes/test_ranks.py)
