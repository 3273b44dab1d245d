"""The compiled E-step that all engines share.

The item steps are partitioned into blocks. The likelihood by class of each response pattern that occurs in
a block is computed once per iteration, so a row's likelihood is a product of one pattern likelihood per
block. Posteriors are accumulated by pattern, and then converted to counts of correct and incorrect responses.

The axis [trie_node] indexes the patterns, and [node] the quadrature nodes of a testlet's effect.
"""
