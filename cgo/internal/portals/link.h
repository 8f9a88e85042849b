#ifndef LINKTEST_PORTALS_LINK_H
#define LINKTEST_PORTALS_LINK_H

#include "dl.h"
#include "transport.h"

/* Returns the names of the functions that table must hold. */
LT_OPTIONAL const char *lt_portals_names(void);

/* Go cannot ask this itself: its reference to the address would not be weak. */
static inline int lt_portals_built(void) {
    return lt_portals_names != NULL;
}

/* Returns an endpoint to be released with lt_portals_close, or NULL without memory. */
LT_OPTIONAL struct lt_endpoint *lt_portals_new(const void *table);

/* Opens the interface of this number, or the default one for -1, and gives its node id. */
LT_OPTIONAL int lt_portals_open(struct lt_endpoint *, int interface, uint32_t *nid);

LT_OPTIONAL void lt_portals_close(struct lt_endpoint *);

#endif
