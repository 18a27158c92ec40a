"""report.html: charts as plain marks, their drawing as SVG or PNG, and the pages around them."""
