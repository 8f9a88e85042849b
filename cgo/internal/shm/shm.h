#ifndef LINKTEST_SHM_H
#define LINKTEST_SHM_H

#include "transport.h"

/* Returns an endpoint, or NULL without memory. */
struct lt_endpoint *lt_shm_new(void);
void lt_shm_close(struct lt_endpoint *);

#endif
