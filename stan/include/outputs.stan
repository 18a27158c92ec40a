real log_lik;
real trait_unit;                           // what scaled nodes are multiplied by
matrix[emit_table * n_rows, emit_table * n_traits] table;
