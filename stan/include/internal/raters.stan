// A rating sees the trait less its rater's severity. So a rater's table is the items' table, moved
// along its nodes. `rated` has the two parts of data.stan's irt_rated, then the number of nodes before
// the first that is summed over, and last the number from each such node to the next.
//
// These functions work on the frozen vectors of traits.stan. Those hold the table, row after row,
// then the population, and last each rater's move, counted in nodes.

int irt_node_at(data real value, data vector nodes) {
  return 1 + to_int(round((value - nodes[1]) / (nodes[2] - nodes[1])));
}

/** The weights of a polynomial through six nodes, at t past the third, and then their slopes. */
vector irt_stencil(real t) {
  vector[12] weight;
  for (j in 1:6) {
    weight[j] = 1;
    weight[6 + j] = 0;
    for (k in 1:6) {
      if (k != j) {
        weight[6 + j] = (weight[6 + j] * (t + 3 - k) + weight[j]) / (j - k);
        weight[j] *= (t + 3 - k) / (j - k);
      }
    }
  }
  return weight;
}

/**
 * The entries before those six, where the third has so many nodes before it in this row. Far beyond
 * the persons, a rater may run out of nodes. The outermost six then serve again.
 */
int irt_before_stencil(int row, int nodes_before, int n_nodes) {
  int skipped = nodes_before < 2 ? 0 : nodes_before - 2;
  return (row - 1) * n_nodes + (skipped > n_nodes - 6 ? n_nodes - 6 : skipped);
}

/** With the raters' table at the summed nodes in place of the items' table, and without the moves. */
vector irt_rated_table(data vector x, int n_rows, int n_nodes, int n_summed,
                       tuple(array[] int, array[] int, int, int) rated) {
  int n_raters = size(rated.2) - 1;
  int n_others = size(x) - n_raters - n_rows * n_nodes;
  vector[size(rated.1) * n_summed + n_others] moved;
  for (r in 1:n_raters) {
    int whole = to_int(floor(x[size(x) - n_raters + r]));
    vector[12] weight = irt_stencil(x[size(x) - n_raters + r] - whole);
    for (n in (rated.2[r] + 1):rated.2[r + 1]) {
      for (q in 1:n_summed) {
        int before = irt_before_stencil(rated.1[n], rated.3 + rated.4 * (q - 1) + whole, n_nodes);
        real total = 0;
        for (k in 1:6) {
          total += weight[k] * x[before + k];
        }
        moved[(n - 1) * n_summed + q] = total;
      }
    }
  }
  for (n in 1:n_others) {
    moved[size(rated.1) * n_summed + n] = x[n_rows * n_nodes + n];
  }
  return moved;
}

/** A value and its gradient by x, from `found`: that value and its gradient by irt_rated_table(x). */
vector irt_rated_gradient(data vector x, data vector found, int n_rows, int n_nodes, int n_summed,
                          tuple(array[] int, array[] int, int, int) rated, int with_gradient) {
  int n_raters = size(rated.2) - 1;
  int n_others = size(x) - n_raters - n_rows * n_nodes;
  vector[1 + size(x)] by_x = zeros_vector(1 + size(x));
  by_x[1] = found[1];
  for (r in 1:(with_gradient * n_raters)) {
    int whole = to_int(floor(x[size(x) - n_raters + r]));
    vector[12] weight = irt_stencil(x[size(x) - n_raters + r] - whole);
    real by_move = 0;
    for (n in (rated.2[r] + 1):rated.2[r + 1]) {
      for (q in 1:n_summed) {
        int before = irt_before_stencil(rated.1[n], rated.3 + rated.4 * (q - 1) + whole, n_nodes);
        real persons = found[1 + (n - 1) * n_summed + q];
        real rise = 0;
        for (k in 1:6) {
          by_x[1 + before + k] += persons * weight[k];
          rise += weight[6 + k] * x[before + k];
        }
        by_move += persons * rise;
      }
    }
    by_x[1 + size(x) - n_raters + r] = by_move;
  }
  for (n in 1:n_others) {
    by_x[1 + n_rows * n_nodes + n] = found[size(found) - n_others + n];
  }
  return by_x;
}
