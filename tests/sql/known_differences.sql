-- Statements to which pgloop gives another answer than the server's. docs/sql.md has the reasons.

-- Literals of these types are not checked.
SELECT 'nope'::money;
SELECT 'nope'::macaddr;
SELECT to_tsvector('nope', 'a');
