/*
 * A table of a library's functions, typed by the library's own header:
 *
 *     #define FUNCTIONS(X) X(foo_open) X(foo_close)
 *     struct foo_api { FUNCTIONS(LT_DL_FIELD) };
 *     const char *names = FUNCTIONS(LT_DL_NAME);
 *
 * Library.Fill takes the table and the names. Where the header renames a function
 * with a macro, field and symbol follow it.
 */
#ifndef LINKTEST_DL_H
#define LINKTEST_DL_H

#define LT_DL_FIELD(name) __typeof__(name) *name;
#define LT_DL_NAME(name) LT_DL_QUOTE(name) " "
#define LT_DL_QUOTE(name) #name

/* Marks a function of ours that is compiled only where a header is found. Elsewhere its address
 * is NULL. Only C may test that: a reference from Go makes the linker insist on the function. */
#define LT_OPTIONAL __attribute__((weak))

#endif
