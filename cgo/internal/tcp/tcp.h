#ifndef LINKTEST_TCP_H
#define LINKTEST_TCP_H

#include "transport.h"

/* Returns an endpoint to be released with free, or NULL without memory. */
struct lt_endpoint *lt_tcp_new(void);

/* Ties the endpoint to an address of 4 or 16 bytes on an interface. */
int lt_tcp_bind(struct lt_endpoint *, const void *address, size_t bytes, const char *interface);

#endif
