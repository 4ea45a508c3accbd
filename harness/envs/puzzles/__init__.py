"""Hidden-rule puzzles: boards, rules, exact search and the explore-then-test protocol."""
