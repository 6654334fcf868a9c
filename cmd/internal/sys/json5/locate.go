package json5

import "slices"

// A Node is a value, with its place in the text as byte offsets.
type Node struct {
	Key   string // an item of a list has its index
	Value any
	// Start is where its key begins. An item, and the whole text's value, have no key and begin at ValueStart.
	Start, KeyEnd, ValueStart, End int
	Comma                          int // that follows it; 0 if none does
	Children                       []*Node
}

// Locate is Parse, with the place of each value.
func Locate(text []byte) (*Node, error) {
	top := &Node{}
	if _, err := (&parser{text: text, node: top}).whole(); err != nil {
		return nil, err
	}
	return top.Children[0], nil
}

// Child returns the entry with a key, or nil. Of two with the same key, the later counts. A nil node has none.
func (n *Node) Child(key string) *Node {
	if n != nil {
		for _, child := range slices.Backward(n.Children) {
			if child.Key == key {
				return child
			}
		}
	}
	return nil
}

// entry reads the value of a key that began at start, and notes its place if that is wanted.
func (p *parser) entry(key string, start, keyEnd int) any {
	parent := p.node
	if parent == nil {
		return p.value()
	}
	p.skipSpace()
	n := &Node{Key: key, Start: start, KeyEnd: keyEnd, ValueStart: p.at}
	p.node = n
	n.Value = p.value()
	n.End, p.node, parent.Children = p.at, parent, append(parent.Children, n)
	return n.Value
}
