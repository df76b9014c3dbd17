-- A hundred output columns: one long list that every stage walks and copies.
\set aid random(1, 100000 * :scale)
SELECT aid AS c1, bid AS c2, abalance AS c3, filler AS c4, aid AS c5, bid AS c6, abalance AS c7, filler AS c8,
       aid AS c9, bid AS c10, abalance AS c11, filler AS c12, aid AS c13, bid AS c14, abalance AS c15,
       filler AS c16, aid AS c17, bid AS c18, abalance AS c19, filler AS c20, aid AS c21, bid AS c22,
       abalance AS c23, filler AS c24, aid AS c25, bid AS c26, abalance AS c27, filler AS c28, aid AS c29,
       bid AS c30, abalance AS c31, filler AS c32, aid AS c33, bid AS c34, abalance AS c35, filler AS c36,
       aid AS c37, bid AS c38, abalance AS c39, filler AS c40, aid AS c41, bid AS c42, abalance AS c43,
       filler AS c44, aid AS c45, bid AS c46, abalance AS c47, filler AS c48, aid AS c49, bid AS c50,
       abalance AS c51, filler AS c52, aid AS c53, bid AS c54, abalance AS c55, filler AS c56, aid AS c57,
       bid AS c58, abalance AS c59, filler AS c60, aid AS c61, bid AS c62, abalance AS c63, filler AS c64,
       aid AS c65, bid AS c66, abalance AS c67, filler AS c68, aid AS c69, bid AS c70, abalance AS c71,
       filler AS c72, aid AS c73, bid AS c74, abalance AS c75, filler AS c76, aid AS c77, bid AS c78,
       abalance AS c79, filler AS c80, aid AS c81, bid AS c82, abalance AS c83, filler AS c84, aid AS c85,
       bid AS c86, abalance AS c87, filler AS c88, aid AS c89, bid AS c90, abalance AS c91, filler AS c92,
       aid AS c93, bid AS c94, abalance AS c95, filler AS c96, aid AS c97, bid AS c98, abalance AS c99,
       filler AS c100
FROM pgbench_accounts
WHERE aid = :aid;
