# Slurm loads only a plugin that was built against the headers of its own release.
# For headers outside /usr/include: make CPPFLAGS=-I/opt/slurm/include
CFLAGS ?= -O2
PLUGIN ?= linktest.so

$(PLUGIN): linktest.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -std=gnu11 -Wall -Wextra -Werror -fPIC -shared $(LDFLAGS) -o $@ $<
