#include "matrix/grid.h"

salvo_status salvo_grid_agree(const salvo_grid *grid, salvo_status status, const char *cause) {
  REQUIRE_POINTER(grid);
  if (status != SALVO_SUCCESS && cause) set_message("%s", cause);
  return comm_begin_call(&grid->context->comm, status, &(struct call){.name = __func__});
}
