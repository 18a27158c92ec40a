// These functions loop over single numbers on purpose. Stan's vector expressions are no faster
// under automatic differentiation, and they make a model take several times as long to compile.
#include include/links.stan
#include include/items.stan
#include include/priors.stan
#include include/internal/unpacking.stan
#include include/internal/population.stan
#include include/internal/table.stan
#include include/internal/marginal.stan
#include include/internal/testlets.stan
#include include/internal/frozen.stan
#include include/internal/raters.stan
#include include/internal/traits.stan
