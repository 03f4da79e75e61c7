/* What the adapter knows of the CP2K that it runs in. CP2K's routines have no stable interface, so
 * salvo stands in for them only in the versions that it was tested with. */
#ifndef SALVO_ADAPTER_HOST_H
#define SALVO_ADAPTER_HOST_H

#include "../core/call.h"

/* Returns whether the routine's arguments are known. If not, it counts the call as passed on. */
bool salvo_cp2k_recognises(enum routine routine);

/* Each stand-in calls this first. */
void salvo_dbcsr_meet_host(void);

/* call_open(), for one of CP2K's routines. */
bool host_open_call(struct call *call, enum routine routine, MPI_Fint communicator);

/* A region in CP2K's table of timings. */
int host_start_timer(const char *name);
void host_stop_timer(int handle);

/* Writes a line to one of CP2K's Fortran units. In messages.f90. */
void salvo_cp2k_print(int unit, const char *text, size_t length);

#endif
