SELECT * FROM snb.ic11_job_referrals(:personId, :countryName, :workFromYear)
