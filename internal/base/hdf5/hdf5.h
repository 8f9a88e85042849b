/* Arrays and scalar attributes in the root group of an HDF5 file. Calls must not overlap.
 * A negative result is a failure, which h5_error then describes. */
#ifndef LINKTEST_HDF5_H
#define LINKTEST_HDF5_H

#include <stddef.h>
#include <stdint.h>

typedef int64_t h5_id; /* hid_t, from HDF5 1.10 */

enum h5_type { H5_FLOAT32, H5_INT64, H5_BOOL, H5_STRING, H5_NAME };
enum { H5_NAME_BYTES = 64, H5_MAX_DIMS = 3 };

int h5_load(const char *soname);
const char *h5_error(void);

/* Reads the attributes and arrays of the given names, separated by blanks, in a child process,
 * and fails if that crashes or hangs, as the library does on some damaged files. */
int h5_rehearse(const char *path, char *names);

h5_id h5_open(const char *path, int create);
int h5_close(h5_id id);

/* The value of a string attribute is a char pointer. */
int h5_set(h5_id file, const char *name, enum h5_type type, const void *value);
int h5_get(h5_id file, const char *name, int64_t *value);

h5_id h5_create_array(h5_id file, const char *name, enum h5_type type, int dims, const uint64_t *shape);
h5_id h5_open_array(h5_id file, const char *name, int dims, uint64_t *shape);

/* Moves the rows from first to first + count - 1 of the array's first dimension. */
int h5_move_rows(h5_id array, enum h5_type type, uint64_t first, uint64_t count, void *data, int write);

#endif
