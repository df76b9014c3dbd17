/* Some builds of PostgreSQL 18 include this header, which glibc has merged into <locale.h>. */
