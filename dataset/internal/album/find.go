package album

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sphaera/sphaera/internal/codec/picture"
)

// An Entry is one picture.
type Entry struct {
	picture.Header
	// Path opens it. Name is its path within the folder if one was given alone, and otherwise the Path.
	Path, Name string
	// within is its path from the innermost folder that holds all that was given, with slashes.
	within string
}

// Stem is its path among the others, without its ending.
func (e Entry) Stem() string { return strings.TrimSuffix(e.within, path.Ext(e.within)) }

var (
	readEnding   = regexp.MustCompile(`(?i)\.(?:png|jpe?g|jpe|jfif)$`)
	unreadEnding = regexp.MustCompile(`(?i)\.(?:webp|tiff?|bmp|gif|hei[cf]|avif|jxl|jp2|exr|hdr|p[gp]m)$`)
	// clutter matches what is hidden, and the folders that archivers and file servers leave.
	clutter = regexp.MustCompile(`^(?:\.|__MACOSX$|@eaDir$|\$RECYCLE\.BIN$)`)
)

// find lists the files, and the pictures in the folders at any depth, in the natural order of their paths.
func find(paths []string) (entries []Entry, err error) {
	var root string
	for _, given := range paths {
		info, err := os.Stat(given)
		if err != nil {
			return nil, err
		}
		folder, found := filepath.Dir(given), []string{given}
		if info.IsDir() {
			folder = given
			found, err = picturesIn(given, []fs.FileInfo{info})
		}
		if err != nil {
			return nil, err
		}
		if found == nil {
			return nil, fmt.Errorf("%s: it is not a regular file, but a folder that holds no Zarr, PNG or JPEG", given)
		}
		for _, file := range found {
			entries = append(entries, Entry{Path: file, Name: filepath.ToSlash(file)})
		}
		root = commonFolder(cmp.Or(root, absolute(folder)), absolute(folder))
	}
	for i := range entries {
		e := &entries[i]
		e.within = norm.NFC.String(strings.TrimPrefix(absolute(e.Path)[len(root):], "/"))
		if len(paths) == 1 && e.Path != paths[0] {
			e.Name = e.within
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return compareNaturally(a.within, b.within) })
	for i := 1; i < len(entries); i++ {
		if entries[i].within == entries[i-1].within {
			return nil, fmt.Errorf("%s is given twice", entries[i].Path)
		}
	}
	return entries, nil
}

// absolute is only for names. Files are opened by their paths as given.
func absolute(name string) string {
	whole, _ := filepath.Abs(name) // without a working directory, the name itself will do
	return filepath.ToSlash(cmp.Or(whole, name))
}

// commonFolder is empty for folders on different drives.
func commonFolder(a, b string) string {
	for !strings.HasPrefix(b+"/", strings.TrimSuffix(a, "/")+"/") {
		if a == path.Dir(a) {
			return ""
		}
		a = path.Dir(a)
	}
	return a
}

// picturesIn follows links, but not back into the folders that it came through.
func picturesIn(folder string, through []fs.FileInfo) (found []string, err error) {
	listed, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, item := range listed {
		// Joining would cancel ".." against a link.
		name := strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator) + item.Name()
		info, statErr := os.Stat(name)
		isFolder := statErr == nil && info.IsDir()
		switch {
		case clutter.MatchString(item.Name()):
		case isFolder && slices.ContainsFunc(through, func(f fs.FileInfo) bool { return os.SameFile(f, info) }):
		case isFolder:
			inner, err := picturesIn(name, append(through, info))
			if err != nil {
				return nil, err
			}
			found = append(found, inner...)
		case readEnding.MatchString(name):
			found = append(found, name)
		case unreadEnding.MatchString(name):
			return nil, fmt.Errorf("%s: only PNG and JPEG pictures are read: convert it, or move it away", name)
		}
	}
	return found, nil
}

// compareNaturally puts "2" before "10", and otherwise goes by the bytes.
func compareNaturally(a, b string) int {
	for restA, restB := a, b; restA != "" && restB != ""; {
		partA, partB := firstPart(restA), firstPart(restB)
		restA, restB = restA[len(partA):], restB[len(partB):]
		order := strings.Compare(partA, partB)
		if isDigit(partA[0]) && isDigit(partB[0]) {
			partA, partB = strings.TrimLeft(partA, "0"), strings.TrimLeft(partB, "0")
			order = cmp.Or(cmp.Compare(len(partA), len(partB)), strings.Compare(partA, partB))
		}
		order = cmp.Or(order, cmp.Compare(min(len(restA), 1), min(len(restB), 1)))
		if order != 0 {
			return order
		}
	}
	return strings.Compare(a, b)
}

// firstPart is a run of digits, or one other byte.
func firstPart(text string) string {
	return text[:max(1, len(text)-len(strings.TrimLeft(text, "0123456789")))]
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }
