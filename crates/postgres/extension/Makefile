# make install PG_CONFIG=/path/to/pg_config
MODULE_big = pgloop
OBJS = entries.o kinds.o loop.o record.o sample.o sites.o stacks.o stages.o symbols.o watch.o
EXTENSION = pgloop
DATA = pgloop--1.sql
PG_CPPFLAGS = -idirafter $(srcdir)/compat
SHLIB_LINK = -ldl -lrt

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
