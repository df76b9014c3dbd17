# make install PG_CONFIG=/path/to/pg_config
MODULE_big = pgloop
OBJS = loop.o record.o sites.o stages.o symbols.o
EXTENSION = pgloop
DATA = pgloop--1.sql
PG_CPPFLAGS = -idirafter $(srcdir)/compat
SHLIB_LINK = -ldl

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
