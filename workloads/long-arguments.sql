-- Calls with 48, 24 and 12 arguments, the last two with a short list inside each argument.
\set aid random(1, 100000 * :scale)
SELECT concat(aid, bid, abalance, filler, aid, bid, abalance, filler, aid, bid, abalance, filler, aid, bid,
              abalance, filler, aid, bid, abalance, filler, aid, bid, abalance, filler, aid, bid, abalance,
              filler, aid, bid, abalance, filler, aid, bid, abalance, filler, aid, bid, abalance, filler, aid,
              bid, abalance, filler, aid, bid, abalance, filler) AS joined,
       greatest(abalance % 2, abalance % 3, abalance % 4, abalance % 5, abalance % 6, abalance % 7,
                abalance % 8, abalance % 9, abalance % 10, abalance % 11, abalance % 12, abalance % 13,
                abalance % 14, abalance % 15, abalance % 16, abalance % 17, abalance % 18, abalance % 19,
                abalance % 20, abalance % 21, abalance % 22, abalance % 23, abalance % 24, abalance % 25) AS largest,
       coalesce(nullif(bid, 1), nullif(bid, 2), nullif(bid, 3), nullif(bid, 4), nullif(bid, 5), nullif(bid, 6),
                nullif(bid, 7), nullif(bid, 8), nullif(bid, 9), nullif(bid, 10), nullif(bid, 11),
                nullif(bid, 12)) AS branch
FROM pgbench_accounts
WHERE aid = :aid;
