#ifndef LINKTEST_UCP_LINK_H
#define LINKTEST_UCP_LINK_H

#include "dl.h"
#include "transport.h"

struct lt_ucp_options {
    char devices[1024]; /* for UCX's NET_DEVICES; empty leaves that alone */
    char host[65];
    int gpu;
};

/* Returns the names of the functions that table must hold. */
LT_OPTIONAL const char *lt_ucp_names(void);

LT_OPTIONAL const char *lt_ucp_version(const void *table);

/* Returns an endpoint to be released with lt_ucp_close, or NULL without memory. */
LT_OPTIONAL struct lt_endpoint *lt_ucp_new(const void *table);

LT_OPTIONAL int lt_ucp_open(struct lt_endpoint *, const struct lt_ucp_options *);

/* Returns UCX's description of its resources, to be freed, or NULL. */
LT_OPTIONAL char *lt_ucp_describe(struct lt_endpoint *);

LT_OPTIONAL void lt_ucp_close(struct lt_endpoint *);

static inline int lt_ucp_built(void) {
    return lt_ucp_names != NULL;
}

#endif
