/* What Go sees of mode ofi. It needs none of libfabric's headers. */
#ifndef LINKTEST_OFI_H
#define LINKTEST_OFI_H

#include "dl.h"
#include "transport.h"

/* One way in which libfabric offers tagged, reliable datagrams. The endpoint owns all of it. */
struct lt_ofi_way {
    const char *provider, *domain, *adapter; /* the last may be NULL */
    const void *ip;
    int ip_bytes; /* 0 if it has no IP address */
    int down;
    size_t bits_per_second;
    char pci[16];
};

/* The library's functions, for dl. */
LT_OPTIONAL const char *lt_ofi_functions(void);

/* Go cannot ask this itself: its reference to the address would not be weak. */
static inline int lt_ofi_built(void) {
    return lt_ofi_functions != NULL;
}

/* Returns an endpoint that calls them through a copy of the table, or NULL without memory. */
LT_OPTIONAL struct lt_endpoint *lt_ofi_new(const void *table);

/* Returns the library's major version times 65536, plus its minor one. */
LT_OPTIONAL uint32_t lt_ofi_version(struct lt_endpoint *);

/* Returns that of the header in the same way. */
LT_OPTIONAL uint32_t lt_ofi_header_version(void);

/* Asks the library, once, and returns the number of ways or LT_ERROR. An empty provider stands for any. */
LT_OPTIONAL int lt_ofi_find(struct lt_endpoint *, const char *provider, int on_gpu);

LT_OPTIONAL struct lt_ofi_way lt_ofi_describe(struct lt_endpoint *, int way);

/* Opens a way. The GPU is the ordinal of the one that holds the data region, or -1.
 * The unit is the number of the adapter for the provider opx, and else -1. */
LT_OPTIONAL int lt_ofi_open(struct lt_endpoint *, int way, int gpu, int opx_unit);

/* Writes the address of an open endpoint as text. */
LT_OPTIONAL void lt_ofi_address(struct lt_endpoint *, char *text, size_t bytes);

LT_OPTIONAL void lt_ofi_close(struct lt_endpoint *);

#endif
