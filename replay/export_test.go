package replay

// Clusters returns where the clusters start and end in the indexed file.
func (x *Index) Clusters() (start, end int) { return int(x.layout.Start), int(x.layout.End) }
