#ifndef LINKTEST_PSM2_LINK_H
#define LINKTEST_PSM2_LINK_H

#include "dl.h"
#include "transport.h"

struct lt_psm2_options {
    uint8_t job[16]; /* only endpoints with the same key can talk */
    int unit;        /* -1 lets the library choose */
    int64_t timeout; /* ns */
};

/* Returns the names of the functions that table must hold. */
LT_OPTIONAL const char *lt_psm2_names(void);

/* Returns an endpoint to be released with lt_psm2_close, or NULL without memory. */
LT_OPTIONAL struct lt_endpoint *lt_psm2_new(const void *table);

LT_OPTIONAL int lt_psm2_open(struct lt_endpoint *, const struct lt_psm2_options *);
LT_OPTIONAL void lt_psm2_close(struct lt_endpoint *, int clean);

static inline int lt_psm2_built(void) {
    return lt_psm2_names != NULL;
}

#endif
