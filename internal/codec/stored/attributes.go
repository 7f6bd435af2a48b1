package stored

// These attributes carry what a format has in its own header.
const (
	// SkyFrame has the COORDSYS of FITS: galactic, equatorial or ecliptic.
	SkyFrame = "coordinate_frame"
	// PolarizationConvention has its POLCCONV: COSMO, or IAU, under which U has the other sign.
	PolarizationConvention = "polarization_convention"
	// RelativeToGrid is 1 if the parts of a vector in GRIB follow a rotated grid, and 0 if the earth.
	// cfgrib has the same.
	RelativeToGrid = "GRIB_uvRelativeToGrid"
)
